"""One patient's record as a caller sends it, and its conversion to columns."""

from models.record.builder import RecordsBuilder
from models.record.patient_record import PatientRecord, ResultStatus
from models.record.records import Diagnosis, Records, System
from models.record.registration import ward_key
from models.record.times import iso
