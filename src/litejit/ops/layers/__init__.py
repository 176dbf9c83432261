"""The layers of neural networks: convolutions, matrix products, pools and resizing."""
