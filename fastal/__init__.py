"""Fast pool-based batch active learning."""
