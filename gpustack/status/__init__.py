"""The live cluster beside the plan. It only reads, and needs no Pulumi SDK."""
