"""The gate: two answer sheets and a policy become typed findings. It runs no model and writes no text for people."""
