"""Features of text: n-grams and hashes."""
