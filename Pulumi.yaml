name: truce-quickstart
description: An IAM role and a policy that attaches itself to it, guarded by Truce
runtime: go
main: examples/quickstart
