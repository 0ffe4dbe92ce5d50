"""The compiled core, built from csrc/. Nothing here checks its arguments."""
