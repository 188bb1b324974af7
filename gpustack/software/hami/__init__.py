"""HAMi: fractions of a card on current nodes, beside the GPU Operator's driver."""
