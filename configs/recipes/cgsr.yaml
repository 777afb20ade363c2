architecture: cgsr
kind: thermal
note: a reconstruction from the method's general idea, with constants chosen on validation pairs
