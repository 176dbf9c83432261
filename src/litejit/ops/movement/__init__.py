"""Operators that move, select or generate elements without computing on them."""
