#!/bin/sh
export PATH="$CONDA_PREFIX/opt/hawser/bin:$PATH"
