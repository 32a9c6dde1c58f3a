"""The codebooks of GGUF's IQ types. The numbers are ggml's: MIT licence, (c) the ggml authors.

An entry of a grid is a digit for each weight of a run. Read as numbers, with the first weight's
digit lowest, the entries ascend. So a grid is kept as a bitmap of the numbers that it has.
"""

import base64
import zlib

import numpy as np

from .. import _api as iron
from .._runtime.array import HostArray

IQ4_NL = iron.constant(
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], iron.f32
)


def _grid(base: int, run: int, bitmap: str) -> HostArray:
    """The digits, as `[entries, run]`."""
    bits = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(bitmap)), np.uint8))
    return np.flatnonzero(bits)[:, None] // base ** np.arange(run) % base


IQ1_S = _grid(
    3,
    8,
    "eNotUk1rVEkUva+5xbSZKPe1VTEuGu0mgUdWkYmzlKrkVRIl0SpTZSv6iIKS1UAWaTehtQMdFGeEiMZsFNKNQnSlf2CY"
    "ARfCbNLSM2HAIAO6cOVKXPlR3c6u6sK555x7ztNHSZPJ8VvU+k1cQqvPksOk2ZcoLLcebW0yqTAeBFLsD8fiXW/2+G1I"
    "wfgjilEuoBpx1JcEuO2ng4wiFyZJEwvjT6lVH5tgaC+DGxJe09RHIs4hcHHPUURo/qWHmcC56h1d9ReO7VSyXbVYTLO5"
    "vxaPyxRSFDYzShK40z/o1yl2NKzkVrzllNaDwi2Fa63GSJORfCEuYEnhSJChkZ70JdJRUaiIFSSS0gNa8r8dNcO7n1o5"
    "6CpkMH4LWvV7CqxytNqfbAbL/Lt4KdE7wOnbtspFturFPlCGJE9lCRQUIlbZ6/wEtrO0cv5du31VHA//k21bHnVYKOW4"
    "deRx/0861R/PsQNCggQnYsCItbXmGYvUjMlqxez6jmYdTdbwiobVGTk6P1xZ/tQRS89r13bmP3z5vPB7tnz/zduvny/P"
    "T2/csGne1xZLnmbFtqp+zYY2/owOT44NnBJmuAPBMk35aZDKmSt4V93ZozhoOBK9BEUEP1vvd+WVmmVzMvrn/dKPsxt5"
    "lV/yy3zr18eHwXTvgFRfReUfZOlMia1Fg2D1pFxJyuFQjaOql7JH7v8z072UNxl1a1NHyXI6hRhI0xl7teh9BGjU1P60"
    "QeUuas3iVmjUJUPeuQhMF9UQ0Fs4hbEygyECr73d25bGBQoVecOJw3osU1bb5kWy2avZYHn4UNXjCT7wC+tfiIwMTTgz"
    "GYokve/4il5nmiiPzKagFr+nbHoVXb8Ip72kx5B/Vv4/5c1QaXX0FAJA4DIZVrQEVVjjGwncfNXqdkPInsJ4iGJuchQm"
    "wbLsLqx/A+we4LU=",
)
IQ2_XXS = _grid(
    3,
    8,
    "eNp1UkuuhDAMs7KyeoqIVY8ZdcUxWD7NKV+S/mDEWFQqjZ3agc9f/fBoDVoPEIAKKgSxAwqlnbCqUvzcy5evAhiC0vy8"
    "1iT2J1XEQFXSaXpCzTcSKod1IlW8ZVdxrLyi47IohY9zHqVcRut4tat36qIyeZDmVZlsHZpRi6c7UDzR7RWfBumRwS4/"
    "EN6Hf2HSGEZXUsOODNpuTptDycUjPaqlRB/a7VHs1lEXR6nbs9zLiZY0GyXZtDR57pT1NfstwzdimuNTqCzhapC/jeyQ"
    "eWPO3B6x7jfseMY5hrtvzBnKq+oB/qgtJ9/TfNm/Qn/T/gHr3Cc5",
)
IQ2_XS = _grid(
    3,
    8,
    "eNpdUUuuhDAMs7KKeoqIFeKUUVeIU1SsUE85+bTQ96oZCE3i2E7v/ep3fW49ei935aY4LqYqUEXx1KO7wFJoKgJQBTd7"
    "2a+3cxdlEFmXpxiwQGGHDfCyLpqAlioopzd6gQPeygkYN44pM2wNYpX2fca3AKPET+8JCCnsU9kHZqsVbhWkb7VkUgcw"
    "uGpM4YnpOahXYUvJoWtIxmbyqk5AM8pS3tKCvM8woyja4SlVHVNrzCfMM+wNyYL2MsxeCnvZ7al5wRhJ+4u5QQFl6DzY"
    "fJ6EG+y0yppJjSb9I+EM8Q7FEuofo/3NHJKbPuK45THyKTpUuMt1P6yfkLtKjBEHU4mV7i5g4RXgIulGbEaDhX4FBrJZ"
    "UHkluS9EP7ayXPIsvXVM1NdL2ucUmXsh/D+Uw++xgsG6fU+j+wMxz1/h",
)
IQ2_S = _grid(
    3,
    8,
    "eNptUktuBSEMi7KKOAWaFeKUESvEKRArlFPWCUz7qhaN5mdsbIOZDVu2Z8dLWlbmLnVIsky947HMbNc1klnBBYgBjZKT"
    "EG9zlqjytPwAYiItMoWImKqNAeU9SrVYwgql0lqeVDL5Wq+gQyFYpgICnW1kh5ToQPiXxaEMbapjjzazdqqp8TwsoZEx"
    "f9KDFL8EOyhTQQ1yhw1fgmjHN4U4PnFTSu7Vdnm8jXkdtp09svsyq15UowOl9jqEgJQDwUaw0AbTgXxAcAeL/kQugN+1"
    "PgTpmo/IgJgQ8Ecwaokkz9oTDtk35XYobiM7gXR8CkpgdLPjPcktQU8t74gZzHv1Urs0pXXMN+K+Lwu73D3y/ImsDqUr"
    "DtbUkMFdX3UoTz8ry+SyYlNC8RwAp/zTYZfv2IBET6+B0MfAZJzeGjp+JuSEkcxe9KM0rqDy7fBXZmDXqF41/GYtemv6"
    "AlGinC0=",
)
IQ3_XXS = _grid(
    8,
    4,
    "eNpNUUEKwzAMU0IHYacOtnue4sIekMEeZHoae4XZqc+c5TTdVEqbWJbkZHuYVODa7G5SoJvYAwumxSY4FDNSSbguQPWH"
    "8EIB3vCSoFnbkgImFsVm4itUg0pGxr2rOF6+goRqoMa2tQ/98Yy+i9piSZ0kL/Qm+s30Su5G446WIwjEmutP4XfmPpuZ"
    "VNgV0OQ7K8OzoTBGlGYG89lOuByhCumK1d0GnSZlxNBBnGz/d1nPpSvyaOA4te4O0BCvnTYS4SDyew4X6W/CcF3/QoX0"
    "3rCH73I3HfeSuyzHrDySEVeCab+jO2Ygvs6ML0w=",
)
IQ3_S = _grid(
    8,
    4,
    "eNotUUFKA0EQrB1WGDxNIA/ohA2sv+jICBtPE1n/0wk5zN424gNGURDfET8g5AlC8BX2zNqHhq7qrqrZ/fk9ufeQNpfT"
    "0Vt4+nrycRUwOp8ebKq8zDoaGdLi1d3BOBPAIPCHzojA5Zzucc30HXnkhL2sIo210GZcR12UeYuw1L3CMrQGXGsPievM"
    "nz+3qU/Vczo2HSm/QdjxDN0bt4HEYI2xUbixTJU4yEsW0cuajTgB6JH6G3bc2wCBLIU0quIct7Kt4dytqlIEp5qsgYNB"
    "iRGQ6pwm0kCsh4tAB+cVP7CTisSG5DOfYKssd1WuCKpgkQ0OEKcQRcJAxvbElBeE3V53sJAKlmvXQchkodwDSuXFtnSt"
    "PqMaADsdbCYt1SRiObto6SMUHDH55tAF/9cakIxYArHFXOdur6/h4tHkHD5/JJlcafIuf2HSBv4ADEBdhw==",
)
