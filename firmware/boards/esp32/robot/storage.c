/* Logs wait in PSRAM, and are kept in the partition that Arduino's tables set aside for files. */
#include "esp_heap_caps.h"
#include "esp_partition.h"
#include "services.h"

enum { LOG_BYTES = TEETER_MOST_LOG_ROWS * sizeof(teeter_sample) };

static const esp_partition_t *partition;

static int store(void *context, uint32_t block, const void *bytes, uint32_t count) {
    (void)context;
    const size_t offset = block * TEETER_BLOCK_BYTES;
    return esp_partition_erase_range(partition, offset, TEETER_BLOCK_BYTES) == ESP_OK &&
           esp_partition_write(partition, offset, bytes, count) == ESP_OK;
}

static int load(void *context, uint32_t offset, void *bytes, uint32_t count) {
    (void)context;
    return esp_partition_read(partition, offset, bytes, count) == ESP_OK;
}

void esp32_storage_start(teeter_board *board) {
    partition = esp_partition_find_first(ESP_PARTITION_TYPE_DATA, ESP_PARTITION_SUBTYPE_DATA_SPIFFS, NULL);
    if (!partition || partition->size < LOG_BYTES + 2 * TEETER_BLOCK_BYTES) return;
    board->log_memory = heap_caps_malloc(LOG_BYTES, MALLOC_CAP_SPIRAM);
    board->log_bytes = board->log_memory ? LOG_BYTES : 0;
    board->store = store;
    board->load = load;
}
