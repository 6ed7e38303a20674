"""PSS/E's power flow (RAW) and dynamics (DYR) files."""
