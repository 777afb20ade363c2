architecture: guided-filter
kind: thermal
note: the guided filter on the bicubic image, with constants chosen on validation pairs
