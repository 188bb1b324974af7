"""vcuda: fractions of a card, through gpu-manager and a scheduler of its own."""
