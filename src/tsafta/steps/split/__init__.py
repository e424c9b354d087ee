"""The parts of `split`: linking every near copy, and giving each group one side."""
