"""From what the caller gave to checked, scaled points that a merge loop can trust."""
