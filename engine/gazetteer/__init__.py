"""Town names and time zones, offline."""

CREDIT = "Town names © GeoNames (CC BY 4.0). Borders © OpenStreetMap contributors (ODbL)."
