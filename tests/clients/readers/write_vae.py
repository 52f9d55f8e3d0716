"""Saves a tiny AutoencoderKL of random weights, less those whose names are given."""

import sys

import diffusers
import safetensors.torch
import torch

folder, *left_out = sys.argv[1:]
torch.manual_seed(0)
diffusers.AutoencoderKL(
    down_block_types=["DownEncoderBlock2D"] * 4,
    up_block_types=["UpDecoderBlock2D"] * 4,
    block_out_channels=[8] * 4,
    norm_num_groups=4,
).save_pretrained(folder)
path = f"{folder}/diffusion_pytorch_model.safetensors"
weights = safetensors.torch.load_file(path)
safetensors.torch.save_file({k: v.clone() for k, v in weights.items() if k not in left_out}, path)
