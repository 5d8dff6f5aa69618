"""An analysis as plain, typed values. The Python API returns them, and the JSON report is written from them."""
