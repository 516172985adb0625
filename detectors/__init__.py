"""The mathematics, on arrays: `sensor` (TST-Lite) and `ledger` (the CRF)."""
