"""The policy of DPC-HRL: free space, options through doorways, and the driving between them."""
