"""The training report in a browser. tests/evaluation checks what it says."""


def test_its_charts_load_from_disk_and_its_links_lead_to_files(page, trained_run):
    page.goto((trained_run / "report.html").as_uri())
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert len(widths) == 2 and all(widths)
    assert links and all((trained_run / link).is_file() for link in links)


def test_it_fits_a_narrow_window(page, trained_run):
    page.set_viewport_size({"width": 420, "height": 800})
    page.goto((trained_run / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
