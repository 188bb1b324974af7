"""What differs between two revisions of a stack, for people rather than resources."""
