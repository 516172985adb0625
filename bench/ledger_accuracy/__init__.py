"""How well the ledger auditor names wrong figures, beside simpler methods."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy loads; the matrices are tiny
