"""`python -m mmsr`, the form that `torchrun -m mmsr` needs."""

from mmsr.cli import main

main(prog_name="mmsr")
