"""Words for a failure of one of nilearn's downloads."""


def download_failure(error: OSError) -> str:
    """Say why a download failed and what to do, in words that follow "… could not be downloaded: "."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"its server refused it ({error.response.status_code}). Try again later"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection was cut. Try again"
    return f"this machine may be offline ({type(error).__name__}). Try again with a connection"
