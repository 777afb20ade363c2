"""From poses and depth to a pair: fusion, view selection and Eq. 3."""
