"""Adds up the ranks' numbers on their GPUs with the backend named, written as for torchrun."""

import os
import sys

import torch
import torch.distributed as dist

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
dist.init_process_group(sys.argv[1])
total = torch.tensor([dist.get_rank() + 1], device="cuda")
dist.all_reduce(total)
sys.stdout.write(f"rank {dist.get_rank()} of {dist.get_world_size()}: {total!r}\n")
dist.destroy_process_group()
