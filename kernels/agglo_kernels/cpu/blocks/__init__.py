"""Merges that can be found inside blocks of nearby rows, each block on a thread of its own."""
