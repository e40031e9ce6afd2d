// DLPack: hand an image with padded rows to another library, with no copy.
#include <aether/c_api.h>
#include <aether/dtype/dlpack.h> // or any other dlpack.h

#include <stdio.h>
#include <stdlib.h>

enum { HEIGHT = 480, WIDTH = 641, CHANNELS = 3, PITCH = 2048 };

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    fprintf(stderr, "%s\n", aether_last_error());
    exit(1);
}

// The other library. It knows DLPack and nothing of aether, and calls the deleter when it is done.
static int green_of_last_pixel(struct DLManagedTensorVersioned* managed)
{
    const DLTensor* image = &managed->dl_tensor;
    const int64_t last = (image->shape[0] - 1) * image->strides[0] + (image->shape[1] - 1) * image->strides[1];
    const int green = ((const uint8_t*)image->data)[last + image->strides[2]];
    managed->deleter(managed);
    return green;
}

int main(void)
{
    uint8_t* pixels = calloc(HEIGHT, PITCH);
    aether_view image, green;
    check(aether_view_make(pixels, AETHER_U8, AETHER_CPU, 3, (int64_t[]){HEIGHT, WIDTH, CHANNELS},
                           (int64_t[]){PITCH, CHANNELS, 1}, &image));
    check(aether_view_select(&image, 2, 1, &green));
    check(aether_view_fill(&green, &(uint8_t){200}, 1, NULL, AETHER_BLOCKING));

    // The buffer owns the pixels now, and the tensor shares that: free(pixels) runs when both are gone.
    aether_buffer* buffer = NULL;
    struct DLManagedTensorVersioned* tensor = NULL;
    check(aether_buffer_from_view(&image, AETHER_ACCESS_READ_ONLY, "camera", free, pixels, &buffer));
    check(aether_buffer_to_dlpack(buffer, NULL, &tensor));
    aether_buffer_free(buffer);

    const int value = green_of_last_pixel(tensor);
    printf("green = %d\n", value);
    return value == 200 ? 0 : 1;
}
