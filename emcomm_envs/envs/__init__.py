"""Environments: thin adapters over the rules in `emcomm_envs.game`."""
