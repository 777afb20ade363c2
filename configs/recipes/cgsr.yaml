architecture: cgsr
note: a reconstruction from the method's general idea, with constants chosen on validation pairs
