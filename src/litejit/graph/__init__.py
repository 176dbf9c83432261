"""The primitives that every operator is built from, and the typed scalar formulas inside them."""
