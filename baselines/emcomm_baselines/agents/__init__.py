"""Speakers and listeners. Every weight has a leading axis of independent copies."""
