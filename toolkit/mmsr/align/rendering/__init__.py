"""From poses and depth to a guide: fusion, view selection and Eq. 3."""
