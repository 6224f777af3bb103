#!/bin/sh
PATH=$(printf '%s' "$PATH" | tr : '\n' | grep -vxF "$CONDA_PREFIX/opt/hawser/bin" | paste -sd : -)
