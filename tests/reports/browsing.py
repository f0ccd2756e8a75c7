"""What a reviewer does in the worklist."""

TO_SCREEN = """(stage, [x, y]) => {
    const point = new DOMPoint(x, y).matrixTransform(stage.getScreenCTM());
    return [point.x, point.y];
}"""


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def draw_box(page, x0, y0, x1, y1):
    """Drag between two pixels of the source image."""
    page.locator("#draw").click()
    stage = page.locator("#stage")
    page.mouse.move(*stage.evaluate(TO_SCREEN, [x0, y0]))
    page.mouse.down()
    page.mouse.move(*stage.evaluate(TO_SCREEN, [x1, y1]), steps=3)
    page.mouse.up()


def exported(page, folder, patients=None):
    with page.expect_download() as download:
        page.locator("#export").click()
        if patients:
            page.locator(f"[data-patients={patients}]").click()
    archive = folder / download.value.suggested_filename
    download.value.save_as(archive)
    return archive
