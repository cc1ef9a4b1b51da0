"""What can be told of the ESP32 layer without building it."""

import re

from teeter.firmware.binding import read_sources


def code(*patterns):
    return re.sub(r"/\*.*?\*/", "", "".join(read_sources(*patterns).values()), flags=re.DOTALL)


def test_the_hil_image_has_no_way_to_the_bus_but_the_zero_at_boot():
    assert not re.search(r"i2c_master|driver/i2c|Wire", code("esp32/*.*", "esp32/hil/*", "rig/*"))


def test_the_robot_image_has_no_modelled_chips():
    assert "rig/" not in code("esp32/*.*", "esp32/robot/*", "core/**/*.[ch]", "screen/*")
    robot_environment = code("environments.ini").partition("[env:bala2]")[2].partition("[env:")[0]
    assert "esp32/robot/" in robot_environment and "rig/" not in robot_environment


def test_floats_stay_out_of_interrupts_and_every_task_is_pinned():
    layer = code("esp32/**/*.*")
    assert not re.search(
        r"timerAttach|gptimer|esp_timer_create|esp_intr_alloc|isr_handler_add|xTaskCreate\(", layer
    )
    assert "config.core_id = ESP32_SERVICE_CORE" in layer
