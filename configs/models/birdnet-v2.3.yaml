display_name: BirdNET v2.3
adapter: tflite
path: models/BirdNET_GLOBAL_3K_V2.3_Model_FP32.tflite
