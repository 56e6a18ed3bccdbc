"""Where networks train, and in what precision."""

import torch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16() -> bool:
    """In hardware, where it speeds up matrix products. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())


def describe_hardware() -> str:
    place = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    return f"{place}, {'bfloat16' if has_bfloat16() else 'float32'}"
