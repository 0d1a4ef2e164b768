"""Submitted jobs, which are kept on disk and survive a restart."""
