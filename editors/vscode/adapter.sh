#!/bin/sh
# The manifest can only name a program in its own folder.
exec assay debug --dap
