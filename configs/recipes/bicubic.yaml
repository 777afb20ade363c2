architecture: bicubic
