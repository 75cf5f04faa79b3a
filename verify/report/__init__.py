"""Reports. A run is stored as report.json, and every other format is rendered from that file alone."""
