display_name: BirdNET v2.2
adapter: tflite
path: models/BirdNET_GLOBAL_3K_V2.2_Model_FP32.tflite
