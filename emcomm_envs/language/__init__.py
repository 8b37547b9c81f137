"""Languages: corpora, their files, and their scores."""
