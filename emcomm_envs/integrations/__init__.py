"""One module for each external trainer, imported only on demand."""
