rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  duration:
    nanoseconds: 18550000000
  files:
  - duration:
      nanoseconds: 18550000000
    message_count: 372
    path: bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798910204367501984
  message_count: 372
  relative_file_paths:
  - bag_0.mcap
  starting_time:
    nanoseconds_since_epoch: 1798910204367501984
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 372
    topic_metadata:
      name: /pole/state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
  version: 5
