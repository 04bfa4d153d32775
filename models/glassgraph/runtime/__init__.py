"""What a computation needs of the machine: a device, a cache, safe writes and reports of progress."""
