"""Saliency maps: how much each part of a picture stands out."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

# Pyramid scales: scale n is the picture halved n times.
_CENTRES = (2, 3, 4)
_SURROUND_STEPS = (3, 4)

# Features span about 0..1. N stretches every map to full range, so it must not be given rounding noise.
_FLAT_RANGE = 1e-4
# Ripples lower than this share of a map's highest peak are not counted as peaks.
_LOWEST_PEAK = 0.1
_NEIGHBOURS = np.ones((3, 3), np.uint8)

_SPECTRUM_WIDTH = 64
_SPECTRUM_BLUR_PX = 2.5


def _gabor_pair(degrees: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Even and odd (5, 5) float32 filters of wavelength 4 px. Neither responds to a flat picture."""
    y, x = np.mgrid[-2:3, -2:3]
    envelope = np.exp(-(x**2 + y**2) / (2 * 1.4**2))
    envelope /= envelope.sum()
    angle = np.radians(degrees)
    wave = np.exp(0.5j * np.pi * (x * np.cos(angle) + y * np.sin(angle)))
    kernel = envelope * (wave - (envelope * wave).sum())
    return kernel.real.astype(np.float32), kernel.imag.astype(np.float32)


_GABOR_PAIRS = [_gabor_pair(degrees) for degrees in (0, 45, 90, 135)]


def itti_saliency(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The map of Itti, Koch and Niebur (1998) for an (h, w, 3) RGB picture.

    Returns (h/16, w/16) uint8, rounded up, whose most salient pixel is 255. A flat picture gives zeros.
    """
    height, width = picture.shape[:2]
    sizes = {
        scale: (-(-width // 2**scale), -(-height // 2**scale))
        for scale in range(1, _CENTRES[-1] + _SURROUND_STEPS[-1] + 1)
    }
    # The model reads nothing finer than scale 2, so the pyramids start there.
    finest = cv2.resize(cv2.resize(picture, sizes.pop(1)), sizes[2])
    intensity, red_green, blue_yellow = (_pyramid(feature, sizes) for feature in _opponent_features(finest))
    orientations = [{scale: _gabor_energy(layer, *pair) for scale, layer in intensity.items()} for pair in _GABOR_PAIRS]
    conspicuity = (  # Equations 5 to 7.
        _summed_contrast(intensity),
        _summed_contrast(red_green) + _summed_contrast(blue_yellow),
        np.sum([_promote_lone_peaks(_summed_contrast(pyramid)) for pyramid in orientations], axis=0),
    )
    saliency = np.sum([_promote_lone_peaks(feature) for feature in conspicuity], axis=0)  # Equation 8.
    return np.asarray(np.rint(255 * _scaled_to_one(saliency)), np.uint8)


def spectral_residual_saliency(picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The map of Hou and Zhang (2007) for an (h, w, 3) RGB picture.

    Returns (rows, 64) float32 of the picture's proportions, at most 1. A flat picture gives zeros.
    """
    height, width = picture.shape[:2]
    # A tall sliver would otherwise be blown up to tens of thousands of rows.
    rows = min(max(1, round(height * _SPECTRUM_WIDTH / width)), 4 * _SPECTRUM_WIDTH)
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (_SPECTRUM_WIDTH, rows), interpolation=cv2.INTER_AREA)
    if grey.min() == grey.max():
        return np.zeros(grey.shape, np.float32)
    spectrum = np.fft.fftshift(np.fft.fft2(grey))
    # Rounding to whole grey levels leaves this amplitude at every frequency. Drawings have exact zeros below it,
    # whose logarithms would swamp their neighbours' mean.
    amplitude = np.maximum(np.abs(spectrum), np.sqrt(grey.size / 12))
    # exp(log A - mean log A + i phase) is the spectrum divided by the local geometric mean of its amplitude.
    residual = spectrum / np.exp(cv2.blur(np.log(amplitude), (3, 3)))
    energy = np.abs(np.fft.ifft2(np.fft.ifftshift(residual))) ** 2
    return _scaled_to_one(cv2.GaussianBlur(energy.astype(np.float32), (0, 0), _SPECTRUM_BLUR_PX))


def saliency_levels(
    saliency: NDArray[np.uint8] | NDArray[np.float32], points: NDArray[np.float32], size: tuple[int, int], levels: int
) -> NDArray[np.uint8]:
    """The level of the map's pixel under each of (n, 2) x, y points in a picture of size (width, height).

    Returns (n,) uint8, 0 the most salient. Each level covers an equal share of the map; equal pixels share a level.
    """
    if not 1 <= levels <= 256:
        raise ValueError(f"levels must be between 1 and 256, not {levels}")
    columns, rows = pixels_under(points, size, saliency.shape).T
    more_salient = saliency.size - np.searchsorted(np.sort(saliency, axis=None), saliency[rows, columns], side="right")
    return np.asarray(more_salient * levels // saliency.size, np.uint8)


def pixels_under(points: NDArray[np.float32], size: tuple[int, int], map_shape: tuple[int, ...]) -> NDArray[np.int32]:
    """The (n, 2) int32 column and row under each point, in a map that covers a picture of size (width, height)."""
    map_size = np.array(map_shape[::-1])
    return np.asarray(np.clip((points + 0.5) * (map_size / size), 0, map_size - 1), np.int32)


def _opponent_features(picture: MatLike) -> tuple[MatLike, MatLike, MatLike]:
    """Intensity, red minus green and blue minus yellow, each (h, w) float32."""
    r, g, b = (channel.astype(np.float32) / 255 for channel in cv2.split(picture))
    intensity = (r + g + b) / 3
    # Hue is taken apart from intensity, and is not seen in the dark.
    hue_gain = (intensity > intensity.max() / 10) / np.maximum(intensity, _FLAT_RANGE)
    red = np.maximum(r - (g + b) / 2, 0)
    green = np.maximum(g - (r + b) / 2, 0)
    blue = np.maximum(b - (r + g) / 2, 0)
    yellow = np.maximum(np.minimum(r, g) - b, 0)
    return intensity, (red - green) * hue_gain, (blue - yellow) * hue_gain


def _pyramid(layer: MatLike, sizes: dict[int, tuple[int, int]]) -> dict[int, MatLike]:
    # cv2.pyrDown would shift each layer by half a pixel against cv2.resize, which adds up to 126 px at the top.
    layers: dict[int, MatLike] = {}
    for scale, size in sizes.items():
        if layers:
            layer = cv2.resize(cv2.GaussianBlur(layer, (3, 3), 0), size)
        layers[scale] = layer
    return layers


def _gabor_energy(layer: MatLike, even: NDArray[np.float32], odd: NDArray[np.float32]) -> MatLike:
    return cv2.magnitude(cv2.filter2D(layer, -1, even), cv2.filter2D(layer, -1, odd))


def _summed_contrast(pyramid: dict[int, MatLike]) -> NDArray[np.float32]:
    """One feature's six centre-surround maps (equations 1 to 4), each passed through N, added at scale 4.

    Colour takes the same difference as the other features: with the sign printed in equations 2 and 3,
    a red wall would stand out from itself.
    """
    total = None
    for scale in _CENTRES:
        centre = pyramid[scale]
        near, far = (
            cv2.absdiff(centre, cv2.resize(pyramid[scale + step], centre.shape[::-1])) for step in _SURROUND_STEPS
        )
        (near_gain, near_offset), (far_gain, far_offset) = _lone_peak_scaling(near), _lone_peak_scaling(far)
        both = cv2.addWeighted(near, near_gain, far, far_gain, near_offset + far_offset)
        # Interpolating at half size averages 2 x 2 pixels, several times faster than INTER_AREA does at odd sizes.
        total = both if total is None else cv2.resize(total, centre.shape[::-1]) + both
    return np.asarray(total, np.float32)


def _promote_lone_peaks(feature: MatLike) -> NDArray[np.float32]:
    gain, offset = _lone_peak_scaling(feature)
    return np.asarray(np.maximum(feature * gain + offset, 0), np.float32)


def _lone_peak_scaling(feature: MatLike) -> tuple[float, float]:
    """The operator N as a gain and an offset: scale to 0..1, then weight by (1 - the mean lesser local maximum)²."""
    lowest, highest, _, _ = cv2.minMaxLoc(feature)
    span = highest - lowest
    if span < _FLAT_RANGE:
        return 0.0, 0.0
    peaks = feature[(feature >= cv2.dilate(feature, _NEIGHBOURS)) & (feature > lowest + _LOWEST_PEAK * span)]
    lesser_mean = (float(peaks.sum()) - highest) / (len(peaks) - 1) if len(peaks) > 1 else lowest
    gain = ((highest - lesser_mean) / span) ** 2 / span
    return gain, -lowest * gain


def _scaled_to_one(saliency: MatLike) -> NDArray[np.float32]:
    return np.asarray(saliency / (saliency.max() or 1), np.float32)
