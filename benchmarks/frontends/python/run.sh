#!/bin/sh
exec python "$(dirname "$0")/saxpy.py"
