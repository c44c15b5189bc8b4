"""A virtual appliance pair on one machine. `mqlab.lab.Lab` is the way in; docs/lab.md is the manual."""
